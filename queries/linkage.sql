-- Concentrated linkage of a set: L(X) = the mean of L(x), an unlinked x counting 0.
-- `linkage_linked` is the mean over linked x, and `n_y` counts the y that X reaches.
-- Inputs: linked_objects, the rows of linked_objects.sql or hub_linkage.sql; xs, a row for each object of X.
-- Grain: one row.
SELECT n_x, n_linked, CAST(round(coalesce(hubs, 0)) AS BIGINT) AS n_y,
       coalesce(total, 0) / nullif(n_x, 0) AS linkage, total / n_linked AS linkage_linked
FROM (SELECT count(*) AS n_x FROM $xs AS xs) AS everything
CROSS JOIN (
    SELECT CAST(coalesce(sum(objects), 0) AS BIGINT) AS n_linked, sum(hubs) AS hubs,
           CAST(sum(linkage) AS DOUBLE) AS total
    FROM $linked_objects AS linked_objects
) AS linked
