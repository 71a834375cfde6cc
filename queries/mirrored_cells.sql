-- Average a symmetric table of pairs with its transpose, which spreads each doubled pair of pair_blocks.sql
-- over both its orders. Any other table passes unchanged.
-- Inputs: cells, the rows of pair_sums.sql; symmetric.
-- Grain: one row per (x_attribute, y_attribute, x_level, y_level) that has a pair.
WITH both_orders AS (
    SELECT x_attribute, y_attribute,
           CASE WHEN flip THEN y_level ELSE x_level END AS x_level,
           CASE WHEN flip THEN x_level ELSE y_level END AS y_level,
           pairs,
           CASE WHEN flip THEN sum_y ELSE sum_x END AS sum_x,
           CASE WHEN flip THEN sum_x ELSE sum_y END AS sum_y,
           CASE WHEN flip THEN sum_yy ELSE sum_xx END AS sum_xx,
           CASE WHEN flip THEN sum_xx ELSE sum_yy END AS sum_yy,
           sum_xy
    FROM $cells AS cells
    CROSS JOIN (VALUES (FALSE), ($symmetric)) AS orders (flip)
)
SELECT x_attribute, y_attribute, x_level, y_level,
       CAST(sum(pairs) // 2 AS BIGINT) AS pairs,
       sum(sum_x) / 2 AS sum_x, sum(sum_y) / 2 AS sum_y,
       sum(sum_xx) / 2 AS sum_xx, sum(sum_yy) / 2 AS sum_yy, sum(sum_xy) / 2 AS sum_xy
FROM both_orders
GROUP BY x_attribute, y_attribute, x_level, y_level
HAVING sum(pairs) > 0
