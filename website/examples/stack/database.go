package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const poll = 200 * time.Millisecond

func dataDir() string { return filepath.Join(os.Getenv("TWINE_VOLUME_DATA"), "pgdata") }

func standbyFile() string { return filepath.Join(dataDir(), "standby.signal") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func ownAddress() string { return net.JoinHostPort(os.Getenv("TWINE_IP"), os.Getenv("TWINE_PORT_SQL")) }

// peerAddress returns that of the other task, or "" while it has none.
func peerAddress() string {
	others := slices.DeleteFunc(databases(), func(address string) bool { return address == ownAddress() })
	return append(others, "")[0]
}

// ask returns the one value of a query.
func ask[T any](ctx context.Context, address, query string, arguments ...any) (value T, err error) {
	if address == "" {
		return value, errors.New("the other task has no machine")
	}
	conn, err := connect(ctx, address, "any")
	if err != nil {
		return value, err
	}
	defer func() { _ = conn.Close(ctx) }()

	err = conn.QueryRow(ctx, query, arguments...).Scan(&value)
	return value, err
}

func run(program string, arguments ...string) error {
	command := exec.Command(program, arguments...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}

func sleep(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(poll):
	}
	return ctx.Err()
}

// runDatabase keeps PostgreSQL running on the task's volume, and switches over when it is asked to.
func runDatabase(ctx context.Context) error {
	if err := prepare(ctx); err != nil {
		return err
	}
	if err := start(); err != nil {
		return err
	}
	defer func() { _ = stop() }()

	go func() {
		log.Print(serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintln(w, "stack_db_standby", map[bool]int{true: 1}[exists(standbyFile())])
		})))
	}()

	for sleep(ctx) == nil {
		if !exists(filepath.Join(dataDir(), "postmaster.pid")) {
			return errors.New("PostgreSQL has stopped")
		}
		if exists(switchFile) {
			if err := errors.Join(switchOver(ctx), os.Remove(switchFile)); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare fills an empty volume: from the other task if that is a primary, and as task 0 of a new job with a new database.
// It works beside the data directory, so that one which exists is whole.
func prepare(ctx context.Context) error {
	for fresh := dataDir() + ".new"; !exists(dataDir()); {
		if err := errors.Join(sleep(ctx), os.RemoveAll(fresh)); err != nil {
			return err
		}

		standby, err := ask[bool](ctx, peerAddress(), "SELECT pg_is_in_recovery()")
		switch host, port, _ := net.SplitHostPort(peerAddress()); {
		case err == nil && !standby:
			err = run("pg_basebackup", "-h", host, "-p", port, "-U", "postgres", "-D", fresh, "--checkpoint=fast", "--no-manifest")
			err = errors.Join(err, os.WriteFile(filepath.Join(fresh, "standby.signal"), nil, 0o600))
		case err != nil && os.Getenv("TWINE_TASK_INDEX") == "0":
			err = create(fresh)
		default:
			continue
		}

		if err == nil {
			err = os.Rename(fresh, dataDir())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func create(dir string) error {
	return run("sh", "-ec", `initdb -D "$0" -U postgres --pwfile=password --auth=scram-sha-256 --locale=C --encoding=UTF8
		echo 'CREATE TABLE notes (id bigserial PRIMARY KEY, text text)' | postgres --single -D "$0" postgres`, dir)
}

// start takes the settings from the task's directory, where templates make them.
func start() error {
	settings := filepath.Join(os.Getenv("TWINE_TASK_DIR"), "postgresql.conf")
	return run("pg_ctl", "start", "-D", dataDir(), "--timeout=600", "-o", "--config-file="+settings+" --data-directory="+dataDir())
}

func stop() error { return run("pg_ctl", "stop", "-D", dataDir(), "--mode=fast") }
