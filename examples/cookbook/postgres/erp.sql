-- The application's tables. A trigger logs each change to an order.
CREATE SCHEMA reporting;
CREATE TABLE customers (id bigint PRIMARY KEY, country text);
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL, amount numeric(12, 2) NOT NULL);
CREATE TABLE order_events (event_id bigserial PRIMARY KEY, op text NOT NULL, LIKE orders);

CREATE FUNCTION log_order() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    changed orders := coalesce(NEW, OLD);
BEGIN
    INSERT INTO order_events (op, id, customer_id, amount) VALUES (TG_OP, changed.id, changed.customer_id, changed.amount);
    RETURN NULL;
END $$;
CREATE TRIGGER log_order AFTER INSERT OR UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION log_order();

INSERT INTO customers VALUES (1, 'FR'), (2, 'JP'), (3, 'FR');
INSERT INTO orders VALUES (1, 1, 12.50), (2, 2, 40.00), (3, 3, 7.25);
