"""On SQLite, Django alters a field by copying the rows to a new table and dropping the old one."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("stations", "0001_initial"),)
    operations = (migrations.AlterField("Station", "name", models.CharField(max_length=200)),)
