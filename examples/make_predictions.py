"""Writes breast_cancer.csv and diabetes.csv: out-of-fold predictions of real models.

Both data sets ship with scikit-learn. See README.md in this folder for their credits.
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets, ensemble, linear_model, model_selection, pipeline, preprocessing

HERE = Path(__file__).parent
FOLDS = model_selection.KFold(5, shuffle=True, random_state=0)


def out_of_fold(model, features, target, method="predict"):
    scaled = pipeline.make_pipeline(preprocessing.StandardScaler(), model)
    return model_selection.cross_val_predict(scaled, features, target, cv=FOLDS, method=method)


def breast_cancer():
    data = datasets.load_breast_cancer()
    # Only the ten mean measurements, so that the models have mistakes worth looking at.
    features, malignant = data.data[:, :10], data.target_names[data.target] == "malignant"
    logistic, forest = (
        out_of_fold(model, features, malignant, "predict_proba")[:, 1]
        for model in (
            linear_model.LogisticRegression(),
            ensemble.RandomForestClassifier(random_state=0),
        )
    )
    radius, fold = features[:, 0], np.empty(len(features), int)
    for number, (_, rows) in enumerate(FOLDS.split(features), 1):
        fold[rows] = number
    return {
        "id": np.arange(1, len(features) + 1),
        "diagnosis": np.where(malignant, "malignant", "benign"),
        "predicted": np.where(logistic >= 0.5, "malignant", "benign"),
        "p_logistic": logistic.round(6),
        "p_forest": forest.round(6),
        "size": np.array(["small", "medium", "large"])[np.digitize(radius, [12.5, 15])],
        "radius": radius,
        "fold": fold,
    }


def diabetes():
    features, progression = datasets.load_diabetes(return_X_y=True, scaled=False)
    forest = ensemble.RandomForestRegressor(random_state=0)
    return {
        "id": np.arange(1, len(features) + 1),
        "progression": progression.astype(int),
        "ridge": out_of_fold(linear_model.Ridge(), features, progression).round(2),
        "forest": out_of_fold(forest, features, progression).round(2),
        "sex": features[:, 1].astype(int),
        "age": features[:, 0].astype(int),
    }


if __name__ == "__main__":
    pl.DataFrame(breast_cancer()).write_csv(HERE / "breast_cancer.csv", float_scientific=False)
    pl.DataFrame(diabetes()).write_csv(HERE / "diabetes.csv")
