package sandbox

import (
	"encoding/json/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/notify"
)

const (
	maxChatMessages = 200
	// DefaultChannel is the channel of the deployment's webhook. A team's channel has the name of its webhook.
	DefaultChannel = "curfew"
)

// Chat is an emulated chat service. Every webhook secret exists, and has the URL of one of its channels.
type Chat struct {
	cloud    *emulator.Emulator
	mu       sync.Mutex
	messages []ChatMessage
}

// ChatMessage is one post to a webhook.
type ChatMessage struct {
	Time    time.Time `json:"-"`
	Channel string    `json:"-"`
	Text    string    `json:"text"`
}

// NewChat adds the routes of the secrets and the webhooks to cloud.
func NewChat(cloud *emulator.Emulator) *Chat {
	chat := &Chat{cloud: cloud}
	cloud.Handle("GET /secretmanager/v1/projects/{project}/secrets/{secret}/versions/latest:access", http.HandlerFunc(serveWebhookSecret))
	cloud.Handle("POST /chat/{channel}", http.HandlerFunc(chat.receiveMessage))
	return chat
}

func serveWebhookSecret(w http.ResponseWriter, r *http.Request) {
	channel, isTeamChannel := strings.CutPrefix(r.PathValue("secret"), "curfew-webhook-")
	if !isTeamChannel {
		channel = DefaultChannel
	}
	emulator.WriteJSON(w, map[string]map[string][]byte{"payload": {"data": []byte(emulator.GetEndpoint("") + "/chat/" + channel)}})
}

func (c *Chat) receiveMessage(w http.ResponseWriter, r *http.Request) {
	message := ChatMessage{Time: c.cloud.Now(), Channel: r.PathValue("channel")}
	if err := json.UnmarshalRead(r.Body, &message, json.RejectUnknownMembers(true)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages = append(c.messages[max(len(c.messages)+1-maxChatMessages, 0):], message)
}

// GetNotifySettings returns the settings with which Audit posts to c.
func (c *Chat) GetNotifySettings(consoleURL string) *notify.Settings {
	return &notify.Settings{Secret: "projects/" + string(Project) + "/secrets/curfew-webhook/versions/latest", ConsoleURL: consoleURL, Transport: c.cloud}
}

// ListMessages returns the latest messages, oldest first.
func (c *Chat) ListMessages() []ChatMessage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.messages)
}

// ChatSegment is a part of a message with one format. Exactly one of Text, Code, Bold and URL is set.
type ChatSegment struct{ Text, Code, Bold, URL, Label string }

// chatMarkup matches the syntax that Slack and Google Chat have in common, or a run of other text.
var chatMarkup = regexp.MustCompile("`([^`]+)`|\\*([^*\n]+)\\*|<([^|>]+)\\|([^>]+)>|((?s:.)[^`*<]*)")

// ListSegments parses the message's markup.
func (m ChatMessage) ListSegments() []ChatSegment {
	var segments []ChatSegment
	for _, match := range chatMarkup.FindAllStringSubmatch(m.Text, -1) {
		segments = append(segments, ChatSegment{Code: match[1], Bold: match[2], URL: match[3], Label: match[4], Text: match[5]})
	}
	return segments
}
