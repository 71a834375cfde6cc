-- Measures of association between two attributes, from the sums over their pairs.
--   chi_square        Pearson's, with no continuity correction
--   contingency       sqrt(chi2 / (chi2 + n)) / sqrt((k - 1) / k); k is the lesser count of occupied levels
--   information_gain  mutual information, in bits
--   pearson           r, between two numbers
--   correlation_ratio eta, between a category and a number
-- A measure is NULL where it does not apply, and where either side takes one value.
-- Inputs: cells, the rows of mirrored_cells.sql. A number has a NULL level.
-- Grain: one row per (x_attribute, y_attribute) that has a pair.
WITH cells_with_margins AS (
    -- Margins come from windows, since a filter on the attribute would not pass through joins.
    SELECT x_attribute, y_attribute, x_level, y_level, sum_x, sum_y, sum_xx, sum_yy, sum_xy, pairs,
           CAST(sum(pairs) OVER (PARTITION BY x_attribute, y_attribute) AS DOUBLE) AS total,
           CAST(sum(pairs) OVER (PARTITION BY x_attribute, y_attribute, x_level) AS DOUBLE)
               * sum(pairs) OVER (PARTITION BY x_attribute, y_attribute, y_level) AS margins
    FROM $cells AS cells
),
totals AS (
    SELECT x_attribute, y_attribute, CAST(sum(pairs) AS BIGINT) AS n,
           count(DISTINCT x_level) AS x_levels, count(DISTINCT y_level) AS y_levels,
           greatest(sum(pairs * (pairs * total - margins) / margins), 0) AS chi_square,
           greatest(sum(pairs / total * log2(pairs * total / margins)), 0) AS information_gain,
           sum(sum_xx) AS squares_x, sum(sum_xx) - sum(sum_x) * sum(sum_x) / sum(pairs) AS spread_x,
           sum(sum_yy) AS squares_y, sum(sum_yy) - sum(sum_y) * sum(sum_y) / sum(pairs) AS spread_y,
           sum(sum_xy) - sum(sum_x) * sum(sum_y) / sum(pairs) AS covariation,
           sum((sum_x * sum_x + sum_y * sum_y) / pairs)
               - (sum(sum_x) * sum(sum_x) + sum(sum_y) * sum(sum_y)) / sum(pairs) AS spread_between
    FROM cells_with_margins
    GROUP BY x_attribute, y_attribute
),
checked_totals AS (
    -- A spread this far below the sum of squares is rounding error around a constant.
    SELECT *, least(x_levels, y_levels) AS k,
           spread_x > 1e-12 * squares_x AS x_varies, spread_y > 1e-12 * squares_y AS y_varies
    FROM totals
)
SELECT x_attribute, y_attribute, n AS pairs,
       CASE WHEN k > 1 THEN chi_square END AS chi_square,
       CASE WHEN k > 1 THEN sqrt(chi_square / (chi_square + n) * k / (k - 1)) END AS contingency,
       CASE WHEN k > 1 THEN information_gain END AS information_gain,
       CASE WHEN x_varies AND y_varies
            THEN greatest(least(covariation / sqrt(spread_x) / sqrt(spread_y), 1), -1) END AS pearson,
       CASE WHEN (x_levels > 1 AND y_varies) OR (y_levels > 1 AND x_varies)
            THEN sqrt(least(greatest(spread_between, 0) / (spread_x + spread_y), 1)) END AS correlation_ratio
FROM checked_totals
