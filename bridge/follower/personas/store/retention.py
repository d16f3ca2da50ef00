"""How long the personas' rows are kept."""

from bridge.database.tables import Selection

PRUNED_AT_ONCE = 2000
# The personas that the config still has.
ACTIVE = "SELECT persona FROM contexts WHERE is_active"


def prune(*expired: tuple[Selection, float]) -> bool:
    """Deletes some of each selection's rows from before its cutoff. True if there may be more."""
    return PRUNED_AT_ONCE in [rows.where("at < ?", cutoff).delete_at_most(PRUNED_AT_ONCE) for rows, cutoff in expired]
