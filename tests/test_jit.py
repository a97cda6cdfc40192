from numba.core.caching import IndexDataCacheFile

from privclust.support.jit import jit


def test_a_cache_with_no_room_does_not_stop_compiled_code(monkeypatch):
    tried = []

    def full_disk(*arguments):
        tried.append(arguments)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", full_disk)
    assert jit()(lambda number: number + 1)(2) == 3
    assert tried
