import pytest

import relsql
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import compare, missing

MISTAKES = [
    ("mean(bought.prise)", "prise", "Did you mean 'price'"),
    ("meen(bought.price)", "meen", "Did you mean 'mean'"),
    ("mean(bougth.price)", "bougth", "Did you mean 'bought'"),
    ("mean(bought.amount)", "amount", "write @amount"),
    ("mean(bought.kind)", "kind", "mean takes a number, but kind is text"),
    ("share(bought.kind)", "kind", "Compare it with a value"),
    ("mean(bought)", "mean", "needs a value"),
    ("n_links(bought.price)", "price", "takes a path alone"),
    ("count(bought[price])", "price", "must be true or false"),
    ("count(bought:in)", "in", "does not lead from customer"),
    ("count(bought|customer|bought)", "customer", "leads to the type 'product'"),
    ("count(bought[last 3 days])", "last 3 days", "Give a cutoff"),
    ("count(bought[last 3 months])", "last 3 months", "no fixed length"),
    ("time_since_last(bought)", "time_since_last", "Give a cutoff"),
    ("sum(bought@count(bought))", "count", "attribute of the link"),
    ("mean(bought.max(bought.tags))", "tags", "is a list"),
    ("month(age)", "age", "takes a date"),
    ("age > '65'", "'65'", "age is a number"),
    ("max(bought@on) > '31/01/2020'", "'31/01/2020'", "such as '2001-12-31'"),
    ("age > old", "old", "'old' is unexpected"),
    ("mean(bought.price))", ")", "Expected the end"),
    ("mising(age > 3)", "mising", "Did you mean 'missing'"),
    ("age; DROP TABLE objects", ";", "';' is unexpected"),
    ("tags = 'vip", "'", "never closed"),
    ("mean(bought.price", "", "ends too soon"),
]


@pytest.mark.parametrize(("text", "token", "problem"), MISTAKES)
def test_a_mistake_is_underlined(shop, text, token, problem):
    with pytest.raises(relsql.UsageError) as refusal:
        shop.features("customer", text)
    message, shown, marks = str(refusal.value).split("\n")
    assert problem in message
    assert shown.strip() == text and shown[marks.index("^") : len(marks)] == token


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("missing(" * 5000 + "age" + ")" * 5000, "nested at most"),
        ("sum(bought." * 13 + "price" + ")" * 13, "at most 12 links"),
        ("a" * 200_000, "at most 100,000 characters"),
    ],
    ids=["nested", "deep", "long"],
)
def test_a_feature_past_a_limit_is_refused_briefly(shop, text, problem):
    with pytest.raises(relsql.UsageError, match=problem) as refusal:
        shop.features("customer", text)
    assert len(str(refusal.value)) < 400


def test_every_name_parses_back_to_its_tree(shop):
    builder = Builder.for_label(shop._store, shop.catalog, shop._label("customer.big"))
    families = list(builder.families(2))
    trees = [member for family in families for member in family.members]
    trees += [each for f in families if f.path.hops for each in (f.walks(), f.ends(), f.reached())]
    constants = {"number": -1.5e-7, "boolean": True, "text": 'it\'s "x"'}
    trees += [compare(each, "!=", constants[each.sort]) for each in trees] + [missing(each) for each in trees]
    trees.append(builder.parse("max(bought[@on >= '2020-01-01T12:00+01:00'][price>1, any(bought.old)]@on)"))
    assert len(trees) > 300
    assert [builder.parse(str(each)) for each in trees] == trees
