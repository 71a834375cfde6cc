-- Concentrated linkage of a set: L(X) = the mean of L(x), an unlinked x counting 0.
-- `linkage_linked` is the mean over linked x, and `n_y` counts the y that X reaches.
-- Inputs: object_linkage, the rows of object_linkage.sql.
-- Grain: one row.
SELECT count(*) AS n_x,
       count(CASE WHEN degree > 0 THEN 1 END) AS n_linked,
       CAST(round(coalesce(sum(hubs), 0)) AS BIGINT) AS n_y,
       avg(linkage) AS linkage,
       avg(CASE WHEN degree > 0 THEN linkage END) AS linkage_linked
FROM $object_linkage AS object_linkage
