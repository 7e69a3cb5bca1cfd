package notify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/warning"
)

// objectWriteInterval is how long Cloud Storage may reject a second write to one object.
const objectWriteInterval = time.Second

// PostWarning posts w unless it was posted before. Targets whose sleep has started are omitted.
//
// The sent marker is created before the post, because the ticks deliver many copies of a warning,
// possibly concurrently. After a failure it is deleted, so that the next copy is posted.
func (n Notifier) PostWarning(ctx context.Context, w warning.Warning) error {
	now, secret := n.Clock.Now(), n.getSecret(w.Webhook)
	w.Targets = slices.DeleteFunc(w.Targets, func(target warning.Target) bool { return !target.SleepAt.After(now) })
	if secret == "" || len(w.Targets) == 0 {
		return nil
	}
	if isSent, err := n.isSent(ctx, w.GetID()); err != nil || isSent {
		return err
	}
	marker, err := n.Tasks.Bucket.Write(ctx, gcs.Object{Name: sentMarkerPrefix + w.GetID()}, "application/json", nil)
	if gcs.IsContended(err) {
		return nil
	} else if err != nil {
		return err
	}
	if err := n.postMessage(ctx, secret, formatWarning(w, n.ConsoleURL)); err != nil {
		return errors.Join(err, n.Clock.Sleep(ctx, objectWriteInterval), n.Tasks.Bucket.Delete(ctx, marker))
	}
	return nil
}

// formatWarning uses text links, because Slack marks a link button as failed unless an app acknowledges the click.
func formatWarning(w warning.Warning, consoleURL string) string {
	subject := format.FormatCount(len(w.Targets), "target")
	if w.Team != "" {
		subject += " of team " + quoteText(w.Team)
	}
	lines := []string{"*curfew:* " + subject + " will sleep soon."}
	remainingLength := maxDetailLength
	for i, target := range w.Targets {
		line := fmt.Sprintf("• %s at %s", quoteText(target.Ref.String()), quoteText(target.LocalTime))
		if consoleURL != "" {
			line += fmt.Sprintf(": extend by <%[1]s?extend=1h|1 h> or <%[1]s?extend=2h|2 h>", consoleURL+"/targets/"+target.Ref.String())
		}
		if remainingLength -= len(line) + 1; remainingLength < 0 {
			more := fmt.Sprintf("and %d more", len(w.Targets)-i)
			if consoleURL != "" {
				more = fmt.Sprintf("<%s/?team=%s|%s>", consoleURL, url.QueryEscape(w.Team), more)
			}
			lines = append(lines, more)
			break
		}
		lines = append(lines, line)
	}
	if consoleURL == "" {
		lines = append(lines, "To keep one awake, run `curfew wake TARGET --for 2h`.")
	}
	return strings.Join(lines, "\n")
}
