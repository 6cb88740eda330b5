"""Spark MLlib's logistic regression on CSV parts, from reading to the held-out AUC, when warm."""

import os
import pickle
import sys
import time
from pathlib import Path

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"

from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler
from pyspark.sql import SparkSession, functions

NUMBERS, LEVELS = [f"x{i}" for i in range(25)], [f"c{i}" for i in range(5)]
SCHEMA = ",".join([*(f"{x} double" for x in NUMBERS), *(f"{x} string" for x in [*LEVELS, "y"])])
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "8g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
}


def auc(spark, paths):
    """It is told the schema, parses each file once, and splits without sorting."""
    table = spark.read.csv(paths, SCHEMA, header=True)
    table = table.withColumns(
        {"label": (table.y == "yes").cast("double"), "lot": functions.rand(0)}
    )
    table = table.cache()
    codes, flags = ([f"{name}_{kind}" for name in LEVELS] for kind in ("code", "flags"))
    stages = [
        StringIndexer(inputCols=LEVELS, outputCols=codes),
        OneHotEncoder(inputCols=codes, outputCols=flags),
        VectorAssembler(inputCols=NUMBERS + flags, outputCol="features"),
        LogisticRegression(),
    ]
    model = Pipeline(stages=stages).fit(table.where("lot >= 0.2"))
    found = BinaryClassificationEvaluator().evaluate(model.transform(table.where("lot < 0.2")))
    table.unpersist()
    return found


exchange = Path(sys.argv[1])
warm_up, paths = pickle.loads(exchange.read_bytes())
session = SparkSession.builder.master("local[*]").config(map=SETTINGS).getOrCreate()
session.sparkContext.setLogLevel("ERROR")
auc(session, warm_up)
start = time.perf_counter()
exchange.write_bytes(pickle.dumps((auc(session, paths), time.perf_counter() - start)))
