"""scikit-learn's counterpart of each model type, as an analyst would write it."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC

_ON_FLAGS = {
    "linear": Ridge,
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "softmax": lambda: LogisticRegression(max_iter=1000),
    "svm": lambda: CalibratedClassifierCV(LinearSVC(), ensemble=False),
    "mlp": lambda: MLPClassifier((64, 64), early_stopping=True, random_state=0),
}


def pipeline_for(model_type, x, has_classes):
    """Stock boosted trees stand for the types that scikit-learn lacks."""
    numbers = list(x.select_dtypes("number"))
    words = [name for name in x if name not in numbers]
    if model_type in _ON_FLAGS:
        encode = make_column_transformer(
            (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
            (OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=101), words),
        )
        return make_pipeline(encode, _ON_FLAGS[model_type]())
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, max_categories=250)
    kind = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
    trees = kind(categorical_features=list(range(len(words))) or None, random_state=0)
    return make_pipeline(make_column_transformer((codes, words), ("passthrough", numbers)), trees)
