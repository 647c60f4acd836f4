from django.db import models


class Station(models.Model):
    name: "models.CharField[str, str]" = models.CharField(max_length=200)
    lon: "models.FloatField[float, float]" = models.FloatField()
    lat: "models.FloatField[float, float]" = models.FloatField()
    p: "models.FloatField[float, float]" = models.FloatField()

    class Meta:
        db_table = "stations"
