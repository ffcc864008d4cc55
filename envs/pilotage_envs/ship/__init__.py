"""Ship weather routing on the real coastline."""
