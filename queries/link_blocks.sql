-- What pair_blocks.sql gives where the path is one link: there is no hub, and each pair is a block.
-- Inputs: ends(id, hub_id), where hub_id is the other object, and which may repeat; result.
-- Grain: that of result.
WITH blocks AS (
    SELECT DISTINCT 3 * id AS left_set, 3 * hub_id AS right_set, 1 AS weight FROM $ends AS ends
),
set_members AS (
    SELECT 0 AS side, left_set AS id, left_set AS set_id FROM blocks WHERE FALSE
)
SELECT * FROM $result AS result
