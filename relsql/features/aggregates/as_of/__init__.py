"""A hub's aggregates as of many times, without pairing each time with each item.

Items become `events`, of which `summaries` can be merged. `strategy` picks one of three ways to merge them:
`running` totals, `ranges` of events for each time, or the `spells` of time for which each event counts.
"""
