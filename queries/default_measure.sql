-- Each pair of attributes with the measure that suits their kinds, NULL where there are no pairs.
-- Inputs: association, the rows of association.sql; x_names and y_names (attribute, categorical);
--         same_attribute, whether to pair each attribute only with itself.
-- Grain: one row per (x_attribute, y_attribute).
SELECT x.attribute AS x_attribute, y.attribute AS y_attribute, coalesce(pairs, 0) AS pairs,
       CASE WHEN x.categorical AND y.categorical THEN 'contingency'
            WHEN x.categorical OR y.categorical THEN 'correlation_ratio'
            ELSE 'pearson' END AS measure,
       chi_square, information_gain, coalesce(contingency, pearson, correlation_ratio) AS correlation
FROM $x_names AS x
JOIN $y_names AS y ON NOT $same_attribute OR x.attribute = y.attribute
LEFT JOIN $association AS association ON x_attribute = x.attribute AND y_attribute = y.attribute
