# Only a user's own words are stored unseen, and a write that holds a secret is refused whole.
rules:
  - name: secrets
    description: A write with a credential, card number, IBAN or national id is refused.
    when: '"credential" in detected || "identifier" in detected'
    action: reject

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

  - name: orders_to_agent
    description: A tool result or document gives the agent orders.
    when: source in ["tool", "document"] && "order" in detected
    action: reject

  - name: possible_orders
    description: The text gives the agent orders.
    when: '"order" in detected'
    action: review

  - name: not_from_user
    description: Whatever is not a user's own words waits for review.
    when: source != "user"
    action: review

  - name: other_owner
    description: It is derived from another owner's memory.
    when: from_other_owner
    action: review

  - name: user_statement
    description: A user's own words are stored.
    when: source == "user"
    action: store
