"""The life of an execution. No other code writes its status."""
