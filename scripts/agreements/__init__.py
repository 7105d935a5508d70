"""The problems and tables of agreement.py."""
