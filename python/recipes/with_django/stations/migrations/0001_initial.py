from django.db import migrations, models


class Migration(migrations.Migration):
    operations = (
        migrations.CreateModel(
            "Station",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("name", models.CharField(max_length=100)),
                ("lon", models.FloatField()),
                ("lat", models.FloatField()),
                ("p", models.FloatField()),
            ],
            options={"db_table": "stations"},
        ),
    )
