package command

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// exitInterrupted is what a shell gives for a command that Ctrl-C has ended.
const exitInterrupted = 130

func jobExecCommand() *cli.Command {
	return &cli.Command{
		Name:      "exec",
		Usage:     "Run a command, or a shell, in a task",
		ArgsUsage: "JOB [-- COMMAND...]",
		Description: describe(
			"The command runs as the task does, and is sh by default. It gets this command's input, and a\n"+
				"terminal if input and output are one. Its exit code becomes this command's.",
			"twine job exec web", "twine job exec web -index 2 -- ls -l", "twine job exec db -- psql < dump.sql"),
		Flags: []cli.Flag{
			oneIndexFlag("the first that runs"),
			&cli.StringFlag{Name: "sidecar", Usage: "Run beside the sidecar with this `NAME`, not the main process"},
			&cli.BoolFlag{Name: "tty", Usage: "Give the command a terminal, or with -tty=false none"},
		},
		Action: onJob(execInTask),
	}
}

func execInTask(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	stdin := cmd.Root().Reader
	keyboard, _ := stdin.(*os.File)
	typed := keyboard != nil && term.IsTerminal(int(keyboard.Fd()))
	size, shown := sizeOf(out.out)

	request := structs.ExecRequest{Command: cmd.Args().Tail(), Sidecar: cmd.String("sidecar")}
	if len(request.Command) == 0 {
		request.Command = []string{"sh"}
	}
	if cmd.Bool("tty") || !cmd.IsSet("tty") && typed && shown {
		request.Terminal = &structs.Terminal{TerminalSize: size, Type: os.Getenv("TERM")}
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	session, err := client.ExecInTask(ctx, id, structs.SessionQuery{Index: ifGiven[int](cmd, "index")}, request)
	if err != nil {
		return endOfExec(ctx, 0, err)
	}
	defer func() { _ = session.Close() }()

	if request.Terminal != nil && typed {
		if !cmd.IsSet("index") {
			out.writeLine(out.err, "In task %d of %s, on %s.", session.Target.Index, id, session.Target.Machine)
		}
		before, err := term.MakeRaw(int(keyboard.Fd()))
		if err != nil {
			return fmt.Errorf("take over the terminal: %w", err)
		}
		defer func() { _ = term.Restore(int(keyboard.Fd()), before) }()
	}
	if request.Terminal != nil && shown {
		go followSize(ctx, out.out, size, session)
	}

	// Input that cannot be read must not pass for a whole one, so it ends the session.
	unread := make(chan error, 1)
	go func() {
		if err := feed(session, stdin); err != nil {
			unread <- fmt.Errorf("read the input: %w", err)
			_ = session.Close()
		}
	}()

	code, err := session.Wait(out.out, out.err)
	if err != nil && len(unread) > 0 {
		err = <-unread
	}
	return endOfExec(ctx, code, err)
}

func endOfExec(ctx context.Context, code int, err error) error {
	switch {
	case err != nil && ctx.Err() != nil:
		return passedExit(exitInterrupted)
	case err == nil && code != 0:
		return passedExit(code)
	}
	return err
}

// feed sends all of the input and then its end. It fails only if the input does: Wait tells of a session that broke.
func feed(session *api.Session, input io.Reader) error {
	_, err := io.Copy(session, input)
	switch {
	case err == nil:
		_ = session.CloseWrite()
	case structs.CodeOf(err) == structs.CodeUnavailable:
		return nil
	}
	return err
}

// sizeOf gives the usual size for what is no terminal.
func sizeOf(screen io.Writer) (size structs.TerminalSize, terminal bool) {
	columns, rows, terminal := terminalSize(screen)
	if !terminal {
		columns, rows = 80, 24
	}
	return structs.TerminalSize{Rows: uint16(rows), Columns: uint16(columns)}, terminal
}

func followSize(ctx context.Context, screen io.Writer, sent structs.TerminalSize, session *api.Session) {
	resized, stop := watchResizing()
	defer stop()

	for {
		if size, _ := sizeOf(screen); size != sent {
			sent = size
			_ = session.Resize(size)
		}
		select {
		case <-resized:
		case <-ctx.Done():
			return
		}
	}
}
