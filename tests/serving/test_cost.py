"""A request is priced by all that its reply holds."""

import pytest

from app.errors import TooLarge
from app.serving.codec import Costly, serve
from app.serving.predictor import Predictor
from app.serving.requests import CODEC, Request
from tests.support.tables import classes_frame, fit


@pytest.mark.parametrize(("limit", "refusal"), [("most_cells", TooLarge), ("most_work", Costly)])
def test_warnings_count(limit, refusal):
    predictor = Predictor("m:1", fit(classes_frame(columns=10), model_type="logistic").model)

    def ask(cell):
        return serve(CODEC, predictor, Request("m", [[cell] * 10] * 100), **{limit: 1000})

    assert len(ask(0)[1].outputs) == 100
    with pytest.raises(refusal):
        ask(None)
