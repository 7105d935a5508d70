import gc


def pytest_collection_finish():
    """As in the program: most objects live to the end, so looking for cycles among them is wasted time."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
