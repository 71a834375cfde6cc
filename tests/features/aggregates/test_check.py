import pytest

import relsql
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Compare, missing
from relsql.tasks.labels import parse_label
from relsql.tasks.task import Task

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
    ("count(bought[last 3 months])", "last 3 months", "Give a cutoff"),
    ("count(bought[last 1.5 months])", "last 1.5 months", "Give it in days"),
    ("count(bought[next 3 days])", "next 3 days", "in a label alone"),
    ("count(bought[price > 1][last 3 links])", "last 3 links", "before any filter"),
    ("count(bought[last 3 links or price > 1])", "last 3 links", "a condition of its own"),
    ("quantile(bought.price, 90)", "90", "a fraction from 0 to 1"),
    ("decayed_mean(bought.price, 30)", "30", "needs a half-life"),
    ("mean(bought.price, 2)", "2", "nothing after a comma"),
    ("age + tags", "tags", "+ takes a number"),
    ("old and age", "age", "and takes true or false"),
    ("@age", "age", "attribute of a link"),
    ("month(cutoff)", "cutoff", "Give a cutoff"),
    ("time_since_last(bought)", "time_since_last", "Give a cutoff"),
    ("sum(bought@count(bought))", "count", "attribute of the link"),
    ("mean(bought.max(bought.tags))", "tags", "is a list"),
    ("month(age)", "age", "takes a date"),
    ("age > '65'", "'65'", "age is a number"),
    ("max(bought@on) > '31/01/2020'", "'31/01/2020'", "such as '2001-12-31'"),
    ("age > old", "old", "age is a number, and old is true or false"),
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
    builder = Builder.of(shop._store, Task.labelled(parse_label(shop._store, shop.catalog, "customer.big")))
    families = list(builder.families(2))
    trees = [member for family in families for member in family.members]
    trees += [each for f in families if f.path.hops for each in (f.walks(), f.ends(), f.reached())]
    constants = {"number": -1.5e-7, "boolean": True, "text": 'it\'s "x"'}
    trees += [Compare(each, "!=", constants[each.sort]) for each in trees] + [missing(each) for each in trees]
    trees.append(builder.parse("max(bought[@on >= '2020-01-01T12:00+01:00'][price>1, any(bought.old)]@on)"))
    assert len(trees) > 300
    assert [builder.parse(str(each)) for each in trees] == trees


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("((age+1))*2-(3-age)/-age", "(age + 1) * 2 - (3 - age) / -age"),
        ("age - (age - 1) - -2", "age - (age - 1) - -2"),
        ("NOT(old or 5<age) AND (old and old)", "not (old or age > 5) and (old and old)"),
        ("(old = true) = (age > age)", "(old = true) = (age > age)"),
        ("sum(bought.@amount * @amount)", "sum(bought@amount * amount)"),
        ("sum(bought.@amount*price)", "sum(bought.@amount * price)"),
        ("count(bought[@(amount / day(on)) > 1])", "count(bought[@amount / @day(on) > 1])"),
        (
            "count(bought[price > 1 or price < 0, last 1 links])",
            "count(bought[last 1 link and (price > 1 or price < 0)])",
        ),
        (
            "decayed_mean(bought.missing(@amount + price),1 Weeks)",
            "decayed_mean(bought.missing(@amount + price), 1 week)",
        ),
        ("quantile(bought.length(KEY), .50)", "quantile(bought.length(key), 0.5)"),
    ],
)
def test_a_name_is_printed_in_one_way(shop, typed, printed):
    builder = Builder.of(shop._store, Task.labelled(parse_label(shop._store, shop.catalog, "customer.big")))
    assert str(builder.parse(typed)) == printed and builder.parse(printed) == builder.parse(typed)
