"""Record on each example what the latest upload did to it."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("lab", "0003_one_scheduler")]

    operations = [
        migrations.AddField(
            model_name="example",
            name="upload",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="example",
            name="before_upload",
            field=models.TextField(default=""),
        ),
    ]
