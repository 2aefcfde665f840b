package structs

// QueueCallPath is where a dispatcher is posted each QueueCall.
const QueueCallPath = "/call"

// QueueCall is a request that a server has authorized and passes on to a dispatcher, signed as a call to a controller is.
// It has at most one of the pointers. With none it asks for the status.
type QueueCall struct {
	// Queue keeps a call that was signed for one queue from being used on another.
	Queue QueueID `json:"queue"`
	// User is whom the caller's items count against.
	User string `json:"user"`
	// Key is the idempotency key of a write.
	Key string `json:"key,omitempty"`
	// Wait is how long a read of an item, its output or a batch may block.
	Wait Duration `json:"wait,omitempty"`

	Submit *SubmitItemsRequest `json:"submit,omitempty"`
	Cancel *CancelItemsRequest `json:"cancel,omitempty"`
	Batch  *string             `json:"batch,omitempty"`

	// List goes on after the id After, for Limit items.
	List  *ItemQuery `json:"list,omitempty"`
	After int        `json:"after,omitempty"`
	Limit int        `json:"limit,omitempty"`

	// Item asks for that item or, with Output, for its output from there on.
	Item   *int            `json:"item,omitempty"`
	Output *OutputPosition `json:"output,omitempty"`
}

// QueueAnswer has an Error, or the field that its call asks for.
type QueueAnswer struct {
	Error *Error `json:"error,omitempty"`

	Status    QueueStatus         `json:"status,omitzero"`
	Submitted SubmitItemsResponse `json:"submitted,omitzero"`
	Cancelled CancelItemsResponse `json:"cancelled,omitzero"`
	Batch     Batch               `json:"batch,omitzero"`
	Item      Item                `json:"item,omitzero"`
	Output    ItemOutput          `json:"output,omitzero"`

	Items []Item `json:"items,omitempty"`
	// More says that the list goes on after Items.
	More bool `json:"more,omitempty"`
}
