"""From a CSV to a saved model and its metrics, as an analyst would write it. Prints the AUC."""

import sys

import joblib
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

x = pd.read_csv(sys.argv[1])
y = x.pop("y") == "yes"
numbers = list(x.select_dtypes("number"))
if sys.argv[2] == "trees":
    x = x.astype({name: "category" for name in x if name not in numbers})
    model = HistGradientBoostingClassifier()
else:
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = make_pipeline(encode, LogisticRegression(max_iter=1000))
x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.2, random_state=0, stratify=y)
model.fit(x_train, y_train)
joblib.dump(model, "script-model.joblib")
scores = model.predict_proba(x_test)[:, 1]
metrics.roc_curve(y_test, scores)
metrics.classification_report(y_test, scores >= 0.5)
print(metrics.roc_auc_score(y_test, scores))
