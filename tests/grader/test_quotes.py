import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.quotes import Place, locate
from tests.support.packing import Packed


@given(st.integers(500, 4000), st.sampled_from(["\n", "\r\n", " é🙂\n"]))
def test_a_quote_from_an_excerpt_has_its_line_in_the_whole_file(budget, ending):
    packed = Packed({"a.txt": "".join(f"<{n}>{ending}" for n in range(1, 2001))}, "a.txt", budget=budget)
    numbers = re.findall(r"<(\d+)>", packed.shown["a.txt"])
    assert numbers[-1] == "2000" and len(numbers) < 2000
    for number in numbers[::7] + numbers[-1:]:
        assert locate(f"<{number}>", packed.evidence) == Place("file", "a.txt", int(number))


def test_the_note_of_a_cut_is_no_evidence_and_hides_none():
    packed = Packed({"a.txt": "x" * 5000 + "\nten characters"}, "a.txt", budget=1000)
    assert locate("left out", packed.evidence) is None
    assert locate("x\n[... excerpt", packed.evidence) is None
    assert locate("characters", packed.evidence) == Place("file", "a.txt", 2)


@pytest.mark.parametrize(("quote", "line"), [("two three", 2), (" one\ttwo ", 1), ("Two", None), ("one three", None)])
def test_only_spacing_may_differ(quote, line):
    place = locate(quote, Packed({"a.txt": "one\ntwo\r\n   three"}).evidence)
    assert (place and place.line) == line


@pytest.mark.parametrize("quote", ["", " \n", "Do the work", "it works"])
def test_nothing_the_task_and_the_checks_are_not_evidence(quote):
    assert locate(quote, Packed({"a.txt": "text"}).evidence) is None


def test_the_file_that_a_check_mentions_is_tried_first():
    evidence = Packed({"a.txt": "total 7", "b.txt": "total 7"}, answer="total 7").evidence
    assert locate("total 7", evidence, "b.txt has the total").path == "b.txt"
    assert locate("total 7", evidence, "the total is given").source == "answer"
    assert locate("There are no other files.", evidence).source == "listing"
