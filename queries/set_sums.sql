-- Each set's count, sum and sum of squares, for one side of pair_blocks.sql, whose set_members it reads.
-- Inputs: side, 1 or 2; known_values(id, attribute, level, number): a category has the number 0, a number no level.
-- Grain: one row per (set_id, attribute, level).
WITH terms AS NOT MATERIALIZED (
    SELECT id, attribute, level, number FROM $known_values AS known_values
)
SELECT 3 * id AS set_id, attribute, level, 1 AS n, number AS total, number * number AS squares FROM terms
UNION ALL
SELECT set_id, attribute, level, count(*), sum(number), sum(number * number)
FROM set_members
JOIN terms USING (id)
WHERE side IN (0, $side)
GROUP BY set_id, attribute, level
