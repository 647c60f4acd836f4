/* A program with sqlite-lnn linked in. docs/install.md has the command that compiles it. */

#include <sqlite3.h>
#include <stdio.h>

int sqlite3_lnn_init(sqlite3 *db, char **error, const sqlite3_api_routines *api);

static int print_row(void *out, int count, char **values, char **names) {
    for (int column = 0; column < count; column++) {
        fprintf(out, "%s = %s\n", names[column], values[column] ? values[column] : "NULL");
    }
    return 0;
}

int main(void) {
    static const char script[] =
        "CREATE TABLE sites(id TEXT PRIMARY KEY, x REAL, p REAL);"
        "INSERT INTO sites VALUES ('near', 1, 0.25), ('far', 2, 0.5);"
        "SELECT lnn_create('sites') AS sites;"
        "SELECT id, likeliness FROM lnn('sites', 0) WHERE k = 1;";

    /* Every connection that is opened from here on has the lnn functions. */
    sqlite3_auto_extension((void (*)(void))sqlite3_lnn_init);

    sqlite3 *db;
    int status = sqlite3_open(":memory:", &db);
    if (status == SQLITE_OK) {
        status = sqlite3_exec(db, script, print_row, stdout, NULL);
    }
    if (status != SQLITE_OK) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(db));
    }
    sqlite3_close(db);
    return status;
}
