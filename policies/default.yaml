# The write policy of a new tenant. docs/reference/write-policy.md explains rules and variables.
rules:
  - name: secrets
    description: Credentials, card numbers, IBANs and national ids are not kept.
    when: '"credential" in detected || "identifier" in detected'
    action: redact
    categories: [credential, identifier]

  - name: contact_details
    description: An e-mail address or phone number makes a memory personal.
    when: '"contact" in detected'
    action: label
    sensitivity: personal

  - name: sensitive_traits
    description: A diagnosis, religion, sexual orientation, party or union makes a memory personal.
    when: '"sensitive" in detected'
    action: label
    sensitivity: personal

  - name: promoted_text
    description: A model's text or a tool's result, promoted from a run, waits for review.
    when: promoted && source != "user"
    action: review

  - name: orders_to_agent
    description: A tool result or document gives the agent orders.
    when: source in ["tool", "document"] && "order" in detected
    action: review

  - name: other_owner
    description: It is derived from another owner's memory.
    when: from_other_owner
    action: review

  - name: user_statement
    description: A user's own words are stored.
    when: source == "user"
    action: store

  - name: other_source
    description: What is written directly from another source is stored as unconfirmed.
    when: source != "user" && !promoted
    action: store
