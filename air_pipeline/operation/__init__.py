"""Running a network unattended: challengers, champions, forecasts, and their record."""
