"""Read-only totals, reconciliation and exports."""
