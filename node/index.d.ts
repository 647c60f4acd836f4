/** A connection that can load extensions, such as better-sqlite3's `Database`. */
export interface Database {
  loadExtension(path: string): unknown;
}

/** Adds the lnn functions to a connection. */
export function load(db: Database): void;

/** The extension's file, for any program that loads SQLite extensions. */
export function loadablePath(): string;
