from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("batches", "0002_failed_criteria_index"),
    ]

    operations = [
        migrations.AddField(
            model_name="tablebatch",
            name="separator",
            field=models.CharField(default=",", max_length=1),
        ),
    ]
