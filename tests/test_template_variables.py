import pytest
from django.template import Context, Engine

from tests.support.template_variables import take_missing


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        ("{{ reprot }}", "reprot"),
        ("{% if not report.calibrated and True %}{% endif %}", "report.calibrated"),
        ("{% for row in report.rows %}{% endfor %}", "report.rows"),
        ("{% if report.size|default:other == 1 %}{% endif %}", "other"),
        ("{# optional: error #}{{ error.text }}{{ eror }}", "eror"),
        ("{% if report.best.score %}{% endif %}", None),
    ],
)
def test_a_missing_template_variable_is_recorded(tmp_path, source, missing):
    (tmp_path / "page.html").write_text(source)
    context = Context({"report": {"size": 1, "best": None}})
    Engine(dirs=[tmp_path]).get_template("page.html").render(context)
    assert take_missing() == ([f"page.html:1: {missing}"] if missing else [])
