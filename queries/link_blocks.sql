-- What pair_blocks.sql gives where the path is one link: there is no hub, and each pair is a block.
-- Inputs: ends(x_id, y_id), distinct; result.
-- Grain: that of result.
WITH blocks AS (
    SELECT 3 * x_id AS left_set, 3 * y_id AS right_set, 1 AS weight FROM $ends AS ends
),
set_members AS (
    SELECT 0 AS side, left_set AS id, left_set AS set_id FROM blocks WHERE FALSE
)
SELECT * FROM $result AS result
