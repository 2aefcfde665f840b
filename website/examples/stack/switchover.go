package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"time"
)

// switchFile, in the task's directory, asks the main process for a switchover. That may take longer than a command is given.
const switchFile = "switch-over"

const catchUpPatience = 30 * time.Second

// mayStop is the job's TaskControl command. It approves only for a standby, and has a primary become one.
func mayStop(ctx context.Context) error {
	switch {
	case os.Getenv("TWINE_STOP_CAUSE") == "stop" || !exists(dataDir()):
		return nil
	case exists(switchFile):
		return errors.New("switching over")
	case exists(standbyFile()):
		return nil
	}

	streaming, err := ask[bool](ctx, ownAddress(), "SELECT count(*) > 0 FROM pg_stat_replication WHERE state = 'streaming'")
	if err != nil || !streaming {
		return errors.New("this is the primary, and no standby follows it")
	}
	return errors.Join(os.WriteFile(switchFile, nil, 0o600), errors.New("switching over"))
}

// switchOver promotes the standby once that has replayed the clean shutdown of this primary, so no committed row is left behind.
// This one is marked as a standby first. A crash in between thus leaves no primary, and never two.
func switchOver(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), catchUpPatience)
	defer cancel()
	if err := stop(); err != nil {
		return err
	}

	if err := awaitReplay(ctx); err != nil {
		log.Print("staying the primary: ", err)
		return start()
	}
	if err := run("sh", "-c", `touch "$0" && sync "$0" "${0%/*}"`, standbyFile()); err != nil {
		return err
	}

	if promoted, err := ask[bool](ctx, peerAddress(), "SELECT pg_promote()"); !promoted {
		log.Print("the other task may not have been promoted: ", err)
	}
	return start()
}

var checkpoint = regexp.MustCompile(`Latest checkpoint location: *(\S+)`)

func awaitReplay(ctx context.Context) error {
	control, err := exec.Command("pg_controldata", dataDir()).Output()
	last := checkpoint.FindSubmatch(control)
	if last == nil {
		return fmt.Errorf("pg_controldata names no checkpoint: %w", err)
	}

	for {
		if replayed, _ := ask[bool](ctx, peerAddress(), "SELECT pg_last_wal_replay_lsn() > $1::text::pg_lsn", string(last[1])); replayed {
			return nil
		}
		if err := sleep(ctx); err != nil {
			return fmt.Errorf("the standby has not caught up: %w", err)
		}
	}
}
