import pytest

from tools.soak import MUTANTS, ROOT, THREADED_TESTS, mutated


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_each_mutant_still_applies(mutant):
    assert mutated(mutant) != (ROOT / mutant.file).read_text()


def test_the_threaded_tests_exist():
    assert [name for name in THREADED_TESTS if not (ROOT / name).exists()] == []
