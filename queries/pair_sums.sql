-- Counts and sums over the pairs of pair_blocks.sql. A block's sums are products of its two sets' sums.
-- Inputs: left_sets and right_sets, the rows of set_sums.sql for each side. The second may read left_sets;
--         same_attribute, whether to pair each attribute only with itself.
-- Grain: one row per (x_attribute, y_attribute, x_level, y_level).
WITH left_sets AS NOT MATERIALIZED (
    SELECT * FROM $left_sets AS sets
),
partners AS (
    SELECT right_set, attribute, level,
           sum(weight * n) AS n, sum(weight * total) AS total, sum(weight * squares) AS squares
    FROM blocks
    JOIN left_sets AS sets ON sets.set_id = left_set
    GROUP BY right_set, attribute, level
)
SELECT a.attribute AS x_attribute, b.attribute AS y_attribute, a.level AS x_level, b.level AS y_level,
       sum(CAST(a.n AS BIGINT) * b.n) AS pairs,
       sum(a.total * b.n) AS sum_x, sum(a.n * b.total) AS sum_y,
       sum(a.squares * b.n) AS sum_xx, sum(a.n * b.squares) AS sum_yy, sum(a.total * b.total) AS sum_xy
FROM partners AS a
JOIN $right_sets AS b ON b.set_id = right_set
WHERE NOT $same_attribute OR a.attribute = b.attribute
GROUP BY a.attribute, b.attribute, a.level, b.level
