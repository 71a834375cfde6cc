"""Synthetic movies of any size, with skewed degrees and about ten links a movie."""

import numpy as np
import pandas as pd

import relsql

# Each link type with the type at its source, and that type's table. Every target is a movie.
LINKS = {"made": ("studio", "studios"), "directed": ("person", "people"), "acted_in": ("person", "people")}


def skewed(count: int, size: int, exponent: float, rng: np.random.Generator) -> np.ndarray:
    """`size` draws from `count` hubs whose weights follow a power law."""
    weights = np.arange(1, count + 1) ** -exponent
    return rng.choice(count, size, p=weights / weights.sum())


def tables(n: int, *, actor_skew: float = 0.4, seed: int = 0) -> dict[str, pd.DataFrame]:
    """At 200,000 movies: 4,000 studios, the largest with 5% of the movies, and actors with 4 movies each."""
    rng = np.random.default_rng(seed)
    n_studios, n_people = n // 50, 2 * n
    studio, director = skewed(n_studios, n, 0.81, rng), skewed(n // 3, n, 0.3, rng)
    appeal = rng.normal(size=n_studios)[studio] + rng.normal(size=n // 3)[director] / 2 + rng.normal(size=n)
    cast = {"person_id": skewed(n_people, 8 * n, actor_skew, rng), "movie_id": rng.integers(n, size=8 * n)}
    return {
        "movies": pd.DataFrame(
            {
                "movie_id": np.arange(n),
                "released": np.datetime64("1990-01-01", "s") + 86_400 * rng.integers(30 * 365, size=n),
                "genre": rng.choice(["action", "comedy", "drama", "horror", "romance"], n),
                "runtime": rng.normal(100, 15, n).round(),
                "hit": appeal > 0,
            }
        ),
        "studios": pd.DataFrame(
            {
                "studio_id": np.arange(n_studios),
                "location": rng.choice(["LA", "London", "Mumbai"], n_studios),
                "founded": rng.integers(1910, 1990, n_studios),
            }
        ),
        "people": pd.DataFrame(
            {
                "person_id": np.arange(n_people),
                "gender": rng.choice(["female", "male"], n_people),
                "age": rng.integers(18, 80, n_people),
            }
        ),
        "made": pd.DataFrame({"studio_id": studio, "movie_id": np.arange(n)}),
        "directed": pd.DataFrame({"person_id": director, "movie_id": np.arange(n)}),
        "acted_in": pd.DataFrame(cast).drop_duplicates(ignore_index=True),
    }


def database(frames: dict[str, pd.DataFrame], *, time: str | None = None) -> relsql.Database:
    """The tables, loaded in memory. The label is `movie.hit`."""
    db = relsql.connect()
    db.add_objects("movie", frames["movies"], key="movie_id", time=time)
    for name, table in dict(LINKS.values()).items():
        db.add_objects(name, frames[table], key=f"{name}_id")
    for name, (source, _) in LINKS.items():
        db.add_links(name, frames[name], source={source: f"{source}_id"}, target={"movie": "movie_id"})
    return db
