// A circular list whose links live inside its items. The head is a link of its own.
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

typedef struct Link {
  struct Link *next, *previous;
} Link;

// The body may remove `link`, and no other item.
#define LIST_EACH(link, head)                                                                      \
  for (Link * (link) = (head)->next, *link##_next = (link)->next; (link) != (head);                \
       (link) = link##_next, link##_next = (link)->next)

static inline void list_init(Link *head) { head->next = head->previous = head; }

static inline bool list_is_empty(const Link *head) { return head->next == head; }

static inline void list_append(Link *head, Link *link) {
  link->next = head;
  link->previous = head->previous;
  head->previous->next = link;
  head->previous = link;
}

// Leaves the link pointing at itself, so removing it again is harmless.
static inline void list_remove(Link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  list_init(link);
}

static inline void list_move(Link *head, Link *link) {
  list_remove(link);
  list_append(head, link);
}

// Moves every item of `from` to the end of `head`.
static inline void list_splice(Link *head, Link *from) {
  if (list_is_empty(from)) return;
  from->next->previous = head->previous;
  head->previous->next = from->next;
  from->previous->next = head;
  head->previous = from->previous;
  list_init(from);
}
