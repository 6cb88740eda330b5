"""A category's missing values, as R and as other programs write them."""

import pytest

from tests.support.flexible import predict
from tests.support.scoring import evaluated
from tests.support.tables import fit


def table(levels):
    return "g,y\n" + "".join(f"{levels[i % 3]},{i % 3 * 40 + i / 100}\n" for i in range(30))


@pytest.mark.parametrize("missing", ["NA", '""', "NULL"])
def test_na_and_a_blank_stand_for_one_another(missing):
    answer = predict(fit(table(["TRUE", "FALSE", missing])).model, [[None], [""], ["NA"], ["nan"]])
    assert len(set(answer["predictions"])) == 1 and answer["predictions"][0] > 70
    assert answer["warnings"] == []


def test_a_blank_is_not_namibia():
    answer = predict(fit(table(["ZA", "BW", "NA"])).model, [[None], ["NA"]])
    assert answer["warnings"] == [{"row": 0, "column": "g", "code": "imputed"}]


def test_a_target_of_codes_evaluates_on_its_own_file(server):
    content = "x,y\n" + "".join(f"{i},{['A', 'B', 'NA'][i % 3]}\n" for i in range(30))
    ref = server.train(content, column_types={"y": "code"}, test_size=0)["model"]
    assert evaluated(server, ref, content)["rows"]["dropped"] == 10
