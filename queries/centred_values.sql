-- The finite values of one number, less a typical one, since sums of squares lose their digits far from zero.
-- Inputs: numbers(id, value).
-- Grain: one row per id that has a value.
WITH finite AS NOT MATERIALIZED (
    SELECT id, value FROM $numbers AS numbers WHERE isfinite(value)
)
SELECT id, CAST(NULL AS VARCHAR) AS level, value - centre AS number
FROM finite
CROSS JOIN (SELECT median(value) AS centre FROM (SELECT value FROM finite LIMIT 1000) AS sample) AS typical
