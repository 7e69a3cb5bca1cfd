package install

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/mail"
	"os"
	"regexp"
	"slices"
	"strings"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/gcp"
)

// Options are the flags of scripts/deploy.sh. An empty value keeps the deployed setting.
type Options struct {
	Region, SchedulerRegion string
	Runtime                 string
	MaxInstances            int64
	Memory                  string
	Source                  string // the checkout
	ConfigFile              string
	Notify                  []string
	WebhookFile             string // - for standard input
	WebhookEvents           string // problems, all or none
	Console                 bool
	ConsoleMembers          []string
	Yes                     bool
}

const (
	maxWebhookSize     = 4 << 10
	minProjectIDLength = 6
)

var (
	regionPattern  = regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+$`)
	runtimePattern = regexp.MustCompile(`^go1[0-9]{2}$`)
	channelPattern = regexp.MustCompile(`^projects/[\w-]+/notificationChannels/\w+$`)
	memberPattern  = regexp.MustCompile(`^((user|group|serviceAccount):[^\s@,]+@[^\s@,]+|domain:[\w.-]+|principal(Set)?://\S+)$`)
	webhookPattern = regexp.MustCompile(`^https://[\w.-]+(:\d+)?/[!-~]+$`)
)

// validate returns every error in the options that can be detected without an API call.
func (o Options) validate(project string) error {
	var errs []error
	rejectIf := func(isInvalid bool, format string, args ...any) {
		if isInvalid {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	_, projectErr := deployment.ParseProject(project)
	rejectIf(projectErr != nil, "--project: %w", projectErr)
	rejectIf(projectErr == nil && len(project) < minProjectIDLength, "--project %q is shorter than %d characters", project, minProjectIDLength)
	rejectIf(o.MaxInstances < 0, "--max-instances %d is negative", o.MaxInstances)
	rejectIf(o.Memory != "" && deploy.LoadManifest().CPUByMemory[o.Memory] == "", "--memory %q is not 256Mi, 512Mi, 1Gi or 2Gi", o.Memory)
	rejectIf(!regionPattern.MatchString(o.Region), "--region %q is not a region such as europe-west3", o.Region)
	rejectIf(o.SchedulerRegion != "" && !regionPattern.MatchString(o.SchedulerRegion), "--scheduler-region %q is not a region such as europe-west3", o.SchedulerRegion)
	rejectIf(o.Runtime != "" && !runtimePattern.MatchString(o.Runtime), "--runtime %q is not a Go runtime such as go127", o.Runtime)
	rejectIf(!slices.Contains([]string{"", "problems", "all", "none"}, o.WebhookEvents), "--webhook-events %q is not problems, all or none", o.WebhookEvents)
	rejectIf(o.WebhookFile != "" && o.WebhookEvents == "none", "--webhook-file and --webhook-events none are mutually exclusive")
	rejectIf(o.WebhookFile == "-" && !o.Yes, "--webhook-file - reads standard input, which the confirmation prompt needs: add --yes, or use a file")
	for _, recipient := range o.Notify {
		rejectIf(!isEmailAddress(recipient) && !channelPattern.MatchString(recipient),
			"--notify %q is neither an e-mail address nor projects/P/notificationChannels/ID", recipient)
	}
	for _, member := range o.ConsoleMembers {
		rejectIf(!memberPattern.MatchString(member), "--console-member %q is not user:ADDRESS, group:ADDRESS, serviceAccount:ADDRESS or domain:DOMAIN", member)
	}
	return errors.Join(errs...)
}

// isEmailAddress reports whether text is a plain e-mail address and not a service account.
func isEmailAddress(text string) bool {
	address, err := mail.ParseAddress(text)
	return err == nil && address.Address == text && !strings.HasSuffix(text, ".gserviceaccount.com")
}

// readNeeds returns the needs of the config in the named file.
func readNeeds(name string) (needs deploy.Needs, err error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return needs, fmt.Errorf("--config %s is not a regular file", name) // `curfew apply` reads it again
	}
	text, err := format.ReadTextFile(name, config.MaxSize)
	if err != nil {
		return needs, fmt.Errorf("--config: %w", err)
	}
	parsed, err := config.Parse(text)
	if err != nil {
		return needs, fmt.Errorf("%s is not valid:\n%w", name, err)
	}
	return deploy.NewNeeds(parsed), nil
}

// readWebhookURL returns the URL in the named file. Errors include neither the
// content nor name, because a user may pass the URL as the name.
func readWebhookURL(name string, stdin io.Reader) (string, error) {
	if name == "" {
		return "", nil
	} else if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", fmt.Errorf("--webhook-file must be the path of a file that contains the URL: %w", cmp.Or(errors.Unwrap(err), err))
		}
		defer file.Close()
		stdin = file
	}
	text, err := io.ReadAll(io.LimitReader(stdin, maxWebhookSize+1))
	if err != nil {
		return "", fmt.Errorf("--webhook-file: %w", err)
	}
	address := strings.TrimSpace(string(format.DecodeText(text)))
	if len(text) > maxWebhookSize || !webhookPattern.MatchString(address) && gcp.CheckLoopback(address) != nil {
		return "", errors.New("--webhook-file must contain exactly one https URL")
	}
	return address, nil
}
