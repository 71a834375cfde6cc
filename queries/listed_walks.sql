-- How many walks hub_pairs.sql would list under a query's conditions, without listing any.
-- Inputs: members(link, x_type, attribute, hub_id, streams, ...), each hub's members;
--         both, x and other, the conditions on the view's branch and on either end of a pair.
-- Grain: one row, with the walks that are streamed and those that must be made distinct.
WITH hubs AS (
    SELECT count(CASE WHEN $x THEN 1 END) AS xs,
           count(CASE WHEN $x AND streams THEN 1 END) AS streamed,
           CAST(count(CASE WHEN $other THEN 1 END) AS DOUBLE) AS others
    FROM $members AS members
    WHERE $both
    GROUP BY link, x_type, attribute, hub_id
)
SELECT coalesce(sum(streamed * others), 0), coalesce(sum((xs - streamed) * others), 0) FROM hubs
