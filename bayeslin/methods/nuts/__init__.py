"""The NUTS reference."""
