"""Synthetic data sets, for trying relsql and for checking it where the truth is known."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from relsql.analysis.paper.surfaces import check_unit_range
from relsql.analysis.paper.surfaces import contour_surface as contour_surface
from relsql.analysis.paper.surfaces import effective_size_surface as effective_size_surface
from relsql.arguments import Rng
from relsql.errors import UsageError, at_least
from relsql.files import PathLike, written_whole
from relsql.stats.linked_labels import draw_labels, equal_hub_sizes

if TYPE_CHECKING:
    from relsql.database import Database

LABEL = "movie.receipts"

# For each kind of credit: people a movie, credits a movie, and how often a credit goes to someone who leans
# towards the movie's own label. They give about the paper's linkage and autocorrelation.
_CREDITS = {"directed": (1.45, 1.0, 0.7), "produced": (4.5, 3.8, 0.55), "acted_in": (24.0, 16.0, 0.35)}


def linked_data(linkage: float, autocorrelation: float, *, n: int = 1000, rng: Rng = 0) -> pd.DataFrame:
    """`n` objects x, each linked to one hub y, with the chosen linkage L and autocorrelation C'.

    There is a row for each x: `x_key`, `y_key`, a binary `label` of x, and a binary `attribute` of y that is
    independent of the labels. L is met to the nearest whole number of hubs.
    """
    check_unit_range(linkage=linkage, autocorrelation=autocorrelation)
    at_least("n", n, 2)
    rng = np.random.default_rng(rng)
    sizes = equal_hub_sizes(n, linkage)
    hubs, labels = _hubs_and_labels(sizes, autocorrelation, 0.5, rng)
    attribute = rng.random(len(sizes)) < 0.5
    return pd.DataFrame({"x_key": np.arange(n), "y_key": hubs, "label": labels, "attribute": attribute[hubs]})


def movies(n: int = 1383, *, rng: Rng = 0) -> dict[str, pd.DataFrame]:
    """Synthetic movies, studios, people and credits, shaped like those of Jensen & Neville (2002).

    Two signals are planted: hits run longer (`runtime`), and their directors have more `awards`. Every other
    attribute is noise, all of the studios' included.
    """
    at_least("n", n, 100)
    rng = np.random.default_rng(rng)
    n_studios = round(n * 128 / 1383)
    sizes = 1 + rng.multinomial(n - n_studios, _power_law(n_studios, 1.0))
    studio, hit = _hubs_and_labels(sizes, 0.47, 0.55, rng)
    tables = {"movies": _movies(studio, hit, rng), "studios": _studios(n_studios, rng)}
    people: list[pd.DataFrame] = []
    for name, shape in _CREDITS.items():
        leaning, movie, person = _credits(hit, *shape, rng)
        first_id = sum(map(len, people))
        people.append(_people(first_id, leaning & (name == "directed"), rng))
        tables[name] = pd.DataFrame({"movie_id": movie, "person_id": first_id + person})
    return tables | {"people": pd.concat(people, ignore_index=True)}


def write_movies(folder: PathLike, n: int = 1383, *, rng: Rng = 0) -> Path:
    """Write the synthetic movies as CSV files, and return the path of their mapping for `db.load`."""
    mapping, text = (
        Path(folder, "movies.toml"),
        files("relsql").joinpath("synthetic_movies.toml").read_bytes(),
    )
    ours = mapping.is_file() and mapping.read_bytes() == text
    if mapping.parent.is_dir() and any(mapping.parent.iterdir()) and not ours:
        raise UsageError(f"{folder} holds files that are not the demo's. Name an empty or new folder.")
    tables = movies(n, rng=rng)
    with written_whole(mapping, make_folder=True) as draft:
        draft.write_bytes(text)
    for name, table in tables.items():
        with written_whole(mapping.with_name(f"{name}.csv")) as draft:
            table.to_csv(draft, index=False)
    return mapping


def load_movies(db: "Database", n: int = 1383, *, rng: Rng = 0) -> None:
    """Load the synthetic movies into a database. Their label is `movie.receipts`."""
    with TemporaryDirectory() as folder:
        db.load(write_movies(folder, n, rng=rng))


def _hubs_and_labels(
    sizes: np.ndarray, autocorrelation: float, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    order = rng.permutation(sizes.sum())
    return np.repeat(np.arange(len(sizes)), sizes)[order], draw_labels(sizes, autocorrelation, rng, share)[
        order
    ]


def _power_law(count: int, exponent: float) -> np.ndarray:
    weights = np.arange(1, count + 1) ** -exponent
    return weights / weights.sum()


def _movies(studio: np.ndarray, hit: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    n = len(hit)
    return pd.DataFrame(
        {
            "movie_id": np.arange(n),
            "studio_id": studio,
            "released": np.datetime64("1995-01-01") + rng.integers(0, 6 * 365, n),
            "genre": rng.choice(["action", "comedy", "drama", "horror", "romance"], n),
            "runtime": rng.normal(102 + 5.5 * hit, 16).round().astype(int),
            "opening_weekend": (
                2e6 * np.exp(np.where(hit, 1, -2) * (0.01 + np.abs(rng.normal(size=n))))
            ).astype(int),
        }
    )


def _studios(count: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "studio_id": np.arange(count),
            "location": rng.choice(["LA", "London", "New York", "Toronto"], count),
            "founded": rng.integers(1910, 1995, count),
            "employees": rng.lognormal(5, 1, count).astype(int),
            "listed": rng.random(count) < 0.5,
        }
    )


def _credits(
    hit: np.ndarray, people_each: float, credits_each: float, loyalty: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each credited person leans towards hits, and the movie and person of each credit."""
    movie = np.repeat(np.arange(len(hit)), 1 + rng.poisson(credits_each - 1, len(hit)))
    side = np.where(rng.random(len(movie)) < loyalty, hit[movie], rng.random(len(movie)) < hit.mean())
    pool = round(len(hit) * people_each / 2)
    credited, person = np.unique(
        2 * rng.choice(pool, len(movie), p=_power_law(pool, 0.3)) + side, return_inverse=True
    )
    return credited % 2 == 1, *np.unique(np.stack([movie, person]), axis=1)


def _people(first_id: int, acclaimed: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    count = len(acclaimed)
    return pd.DataFrame(
        {
            "person_id": first_id + np.arange(count),
            "gender": rng.choice(["female", "male"], count),
            "age": rng.integers(18, 80, count),
            "awards": rng.poisson(1.5 + 0.55 * acclaimed),
        }
    )
