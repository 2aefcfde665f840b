package command

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
)

func uiCommand() *cli.Command {
	return &cli.Command{
		Name:      "ui",
		Usage:     "Open the web pages in a browser, signed in",
		ArgsUsage: "[PAGE]",
		Description: describe("The link works once, within two minutes. The browser can then do what your token can, for 8 hours.",
			"twine ui", "twine ui jobs/default/web", "twine ui -no-browser -url https://twine.example.com:7646"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "no-browser", Usage: "Only print the link"},
			&parsedFlag[string]{Name: "url", Usage: "Where the browser reaches the servers, if by another `URL` than yours", Config: parseOrigin},
			jsonFlag(),
		},
		Action: connected(openPages),
	}
}

func parseOrigin(text string) (string, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "https" || address.Host == "" || strings.Trim(address.RequestURI(), "/") != "" {
		return "", errors.New("it must be such as https://twine.example.com:7646, with no path")
	}
	return "https://" + address.Host, nil
}

func openPages(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	page, err := url.Parse("/ui/" + strings.TrimLeft(cmd.Args().First(), "/"))
	if err != nil {
		return usageErrorf("PAGE must be a path such as jobs/default/web")
	}

	link, err := client.CreatePageLink(ctx, api.WriteOptions{})
	if err != nil {
		return err
	}

	// A browser sends the fragment to no server, so the code is in no log.
	address := cmp.Or(cmd.String("url"), client.Addresses()[0]) + page.RequestURI() + "#link=" + link.Code
	if out.json {
		return out.printJSON(map[string]any{"url": address, "expires_at": link.ExpiresAt})
	}

	out.say("%s", address)
	if !cmd.Bool("no-browser") && !openBrowser(address) {
		out.warn("no browser could be opened: open the link yourself, within two minutes")
	}
	return nil
}
