-- What mirrored_cells.sql gives for one attribute at each end of one link, in a single pass over the links.
-- Inputs: ends(x_id, y_id), distinct; left_values and right_values, each (id, level, number) as in set_sums.sql;
--         x_attribute and y_attribute, their names.
-- Grain: one row per (x_level, y_level) that has a pair.
SELECT $x_attribute AS x_attribute, $y_attribute AS y_attribute, x.level AS x_level, y.level AS y_level,
       count(*) AS pairs, sum(x.number) AS sum_x, sum(y.number) AS sum_y,
       sum(x.number * x.number) AS sum_xx, sum(y.number * y.number) AS sum_yy, sum(x.number * y.number) AS sum_xy
FROM $ends AS ends
JOIN $left_values AS x ON x.id = x_id
JOIN $right_values AS y ON y.id = y_id
GROUP BY x.level, y.level
