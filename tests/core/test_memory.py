import gc

import pytest

from tallyhop.core.memory import in_bulk


@pytest.mark.parametrize("is_on", [True, False])
def test_the_collector_is_left_as_it_was_found_even_after_a_fault(is_on):
    before = gc.isenabled()
    (gc.enable if is_on else gc.disable)()
    try:
        with pytest.raises(KeyError), in_bulk():
            raise KeyError
        assert gc.isenabled() == is_on
    finally:
        (gc.enable if before else gc.disable)()
